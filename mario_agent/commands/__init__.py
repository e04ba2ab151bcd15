"""One module for each command: its flags, and a `run` that imports the heavy libraries only when called."""
