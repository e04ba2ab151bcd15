"""The neural network: an encoder, dense layers, and a head that scores the actions."""
