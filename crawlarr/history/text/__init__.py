"""What changed in a site's text. Each module builds on the one before:

words      two texts: which words differ, and how to show them in short
matching   two versions of a page: which blocks are the same, and which belong together
edits      which of those differences count, as far as the page itself tells
site       all pages: which are echoes of another page, which the template's, and which edits
"""
