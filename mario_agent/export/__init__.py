"""An agent as one ONNX file, with its preprocessing inside."""
