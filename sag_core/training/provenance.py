"""What a model depends on beside its settings and answers: libraries and pretrained files."""

import hashlib
import platform
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

from sag_core.graders.external.hugging_face_source import model_files
from sag_core.graders.neural.pretrained import encoder_folder
from sag_core.rubric import get_matcher
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.settings import TrainSettings
from sag_core.store.disk.pinned_encoders import is_hub_snapshot
from sag_core.training.trainer import TrainingData, get_trainer, is_attached

_LIBRARIES = ("sag-lens", "torch", "transformers", "captum", "rapidfuzz", "fugashi")
_SUFFIXES = (".jinja", ".json", ".model", ".txt")
"""Of a model's settings and its tokenizer's files."""


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that can change a model."""
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def provenance(settings: TrainSettings, training_data: TrainingData) -> dict[str, str]:
    """Return the matcher and the revision of each pretrained file that this model is trained with.

    What is not on this machine is downloaded, or else DownloadError is raised.
    """
    found = {}
    if settings.encoder:
        found["encoder revision"] = revision(encoder_folder(settings.encoder))
    if is_attached(settings.grader) and (model := settings.own_options.get("model")):
        found["model revision"] = revision(model_files(model))
        if base := settings.own_options.get("base"):
            found["base revision"] = revision(encoder_folder(base))
    if settings.word_vectors:
        found["word vectors revision"] = revision(Path(settings.word_vectors))
    if get_trainer(settings.grader).uses_matcher(settings, training_data):
        used = sorted(
            {(settings.matcher_for(q), q.language) for q in training_data.questions.values()}
        )
        found["matcher"] = ", ".join(dict.fromkeys(name for name, _ in used))
        for name, language in used:
            matcher = get_matcher(name, language)
            if isinstance(matcher, SemanticMatcher):
                files = matcher.vectors.encoder
                found[f"matcher's encoder ({language})"] = (
                    f"{files.name} at {revision(files.weights.parent)}"
                )
    return found


def revision(path: Path) -> str:
    """Return the commit of a model in the hub's cache, or a checksum of another folder or file."""
    if is_hub_snapshot(path):
        return path.name
    files = [path]
    if path.is_dir():
        weights = ".safetensors" if any(path.glob("*.safetensors")) else ".bin"
        files = sorted(file for file in path.iterdir() if file.suffix in (*_SUFFIXES, weights))
    checksums = [_checksum(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"sha256:{hashlib.sha256(b''.join(checksums)).hexdigest()[:16]}"


@lru_cache(maxsize=64)
def _checksum(file: Path, size: int, modified: int) -> bytes:
    """Return the file's SHA-256. `size` and `modified` make the cache read a changed file again."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()
