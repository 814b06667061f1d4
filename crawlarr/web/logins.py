"""What the ways into and out of a login look like."""

import re
from urllib.parse import unquote

_LOGIN = re.compile(r"(?:log|sign)[-_]?[io]n", re.IGNORECASE)
_VERB = "(?:log|sign)[-_]?(?:out|off)"
_LOGOUT_URL = re.compile(
    rf"(?:logout|signout|(?<![^/?&;=:_]){_VERB}|(?<![^/?&;=])(?:abmelden|deconnexion|uitloggen))"
    r"(?:\.(?:[sx]?html?|php|as[ph]x?|jsp|jsf|cfm|cgi|pl|do|action))?(?![^/?&;=])"
)
_LOGOUT_TEXT = re.compile(
    r"\W*(?:(?:log|sign)[- ]?(?:me )?(?:out|off)|end session|abmelden|ausloggen|uitloggen|afmelden"
    r"|(?:se |me )?déconnecter|déconnexion|cerrar sesión|salir|sair|terminar sessão|esci"
    r"|disconnetti|logga ut|logg ut|log ud|kirjaudu ulos|wyloguj(?: się)?|odhlásit(?: se)?"
    r"|выйти|выход|ログアウト|로그아웃|退出登录|登出)"
    r"(?:\W*| (?:now|here|everywhere)| ?[(\[].*| \S+@\S+)",  # as in "Log out (ann)"
    re.IGNORECASE,
)


def names_login(text: str) -> bool:
    return bool(_LOGIN.search(text))


def is_logout_url(target: str) -> bool:
    return bool(_LOGOUT_URL.search(unquote(target).lower()))


def is_logout_text(link_text: str) -> bool:
    return bool(_LOGOUT_TEXT.fullmatch(link_text.replace("\xa0", " ")))
