"""Facts about Super Mario Bros.: its stages, its cartridges, what its RAM means, and how far a game has come."""
