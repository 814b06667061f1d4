"""From a page's bytes to its facts and links."""
