"""Running unattended: several sites, the daemon, its endpoints, and messages."""
