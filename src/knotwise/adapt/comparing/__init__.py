"""Whether a new model is better than an old one, with bounds that may be read at any time."""

from .comparison import Comparison, compare
from .randomised import Contrast, contrast
from .referee import Referee
from .trial import Trial

__all__ = ["Comparison", "Contrast", "Referee", "Trial", "compare", "contrast"]
