"""The Grade page's tab for handing a class back."""

from sag_core.ui.hand_back.kept import kept_class
from sag_core.ui.hand_back.tab import show_hand_back

__all__ = ["kept_class", "show_hand_back"]
