"""The enums and records that all other packages share."""
