"""Where training episodes begin: routes found by search, and retries of recent failures."""
