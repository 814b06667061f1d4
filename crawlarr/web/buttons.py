"""Links that act on a site or open an editor, which `defaultExcludes` leaves out.

A word that could as well name a page (`/edit`, `action=post`, `watch=dQw4`) does not belong here.
"""

import re

_COMMANDS = "action|veaction|do|act|cmd|op|mode|task"
_VERBS = (
    # Wikis. Opening an editor may lock the page.
    "(?:form|visual)?edit(?:[-_]?(?:source|section|page|post))?|submit|save|draft|draftdel|recover"
    "|purge|(?:un)?watch|(?:un)?delete|remove|rename|revert|rollback|(?:un)?protect|(?:un)?lock"
    "|markpatrolled|log[-_]?out"
    # Forums.
    "|(?:un|add|remove)?subscri(?:be|ption)|(?:new)?reply|new(?:topic|thread)|(?:up|down)?vote"
    "|(?:un)?like|mark[-_]?(?:as|all)?[-_]?(?:un)?read"
    # Shops.
    "|buy[-_]now|(?:add|remove)[-_]product|(?:empty|clear)[-_]?cart"
)
_TO_A_LIST = "(?:add[-_]?to|remove[-_]?from)[-_]?(?:cart|basket|wishlist|compare)"
_PARAMETERS = (
    f"{_TO_A_LIST}|remove_item|undo_item|(?:empty|clear)[-_]cart|_wpnonce|replytocom|sectok|sesc"
    f"|(?!mode=watch)(?:{_COMMANDS}|edd_action)=(?:{_VERBS}|{_TO_A_LIST})"
    rf"|do(?:\[|%5B)(?:{_VERBS})(?:\]|%5D)"
    "|(?:edit|purge|(?:un)?watch)(?:=(?:1|true|yes|topic|forum)|(?!=))|mark=(?:forums|topics)"
    "|route=(?:checkout|account)(?:/|%2F)(?:cart|wishlist)(?:[/.]|%2F)(?:add|remove)"
    "|title=Special(?::|%3A)EditPage(?:/|%2F)[^&]*"
)
_QUERY = re.compile(rf"(?:^|[&;])(?:{_PARAMETERS})(?:[=&;]|$)", re.IGNORECASE)
# With nothing to act on, this is a manual's page about the command.
_LOOKUP = re.compile(
    "(?:cmd|op)=(?:(?:un)?(?:delete|watch|lock|protect)|remove|rename|revert|rollback|purge|save)",
    re.IGNORECASE,
)
_ENDINGS = (
    *("logout", "signout", "/log-out", "/log_out", "/sign-out", "/sign_out"),
    *("/cart/add", "/cart/change", "/cart/clear"),
    *("/posting.php", "/newreply.php", "/newthread.php", "/editpost.php"),
    *("/_edit", "/tiki-editpage.php", "/editpage.action"),
)
_FOLDERS = re.compile(
    r"/(?:_edit|-/edit|bin/edit|checkout/cart/(?:add|delete)|(?:wishlist/index|product_compare)/add)/"
    r"|/special(?::|%3a)editpage/"
)


def presses_a_button(target: str) -> bool:
    path, _, query = target.partition("?")
    path = path.lower()
    return (
        path.startswith("/cdn-cgi/")
        or path.removesuffix("/").endswith(_ENDINGS)
        or bool(_FOLDERS.search(path))
        or bool(query and _QUERY.search(query) and not _LOOKUP.fullmatch(query))
    )
