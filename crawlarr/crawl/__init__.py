"""Which URL comes next. `crawler` has the stages; in the order that it uses them:

start         baseUrl and its redirects, and why a crawl could not begin
sitemaps      the site's own lists of pages
walk          level by level: `admission` lets URLs in, and `dispatch` has them fetched
known_pages   the last run's pages that the walk did not meet
second_look   failures are tried once more, and `walls` and `look_alikes` are found
stand_in      look-alikes whose words vary, as a parked domain's ads do
change_check  what seems to have changed is asked once more, to learn what always differs
"""
