"""Trap advice: which families of URLs hold most of a crawl and none of its content.

`survey` reads the crawl so far, `worth` says what a URL adds to it, and `advice` picks patterns.
"""
