"""The explorer's old address."""

from ..._explorer.page import write_page

__all__ = ["write_page"]
