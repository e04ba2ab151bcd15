"""Networks, returns, replay and the learning algorithms: arrays in, no files and no game."""
