"""How one URL is got."""
