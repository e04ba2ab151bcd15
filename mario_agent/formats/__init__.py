"""What is kept on the disk: weights, runs, routes and metrics, and the migrations that open older ones."""
