"""Models at prediction time. Only the neural ones import torch, so import those when needed."""

from sag_core.graders.base import Ability, Grader, Justifier, ModelFolders, mean_prediction

__all__ = ["Ability", "Grader", "Justifier", "ModelFolders", "mean_prediction"]
