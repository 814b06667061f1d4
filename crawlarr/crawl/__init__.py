"""The crawl: the walk, its requests and their pace."""
