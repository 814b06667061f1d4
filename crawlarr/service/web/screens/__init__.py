"""The dashboard's pages. The server puts `routes` under urlBase, behind its guard."""

from crawlarr.service.web.screens import actions, all_sites, doors, lists, runs, site_screen
from crawlarr.service.web.screens.doors import error_page, no_key_page, sign_in_page

__all__ = ["error_page", "lists", "no_key_page", "routes", "runs", "sign_in_page"]

# Importing `lists` and `runs` has declared their screens in `site_screen`.
routes = [*doors.routes, *all_sites.routes, *site_screen.routes, *actions.routes]
