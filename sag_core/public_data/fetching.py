"""Public data sets, downloaded from a pinned commit when the user asks, and checked."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from sag_core.common import limits
from sag_core.config import read_config
from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle, Upload, read_files
from sag_core.formats.files.archives import opened_archive
from sag_core.formats.layouts import poulton
from sag_core.progress import SILENT, Progress
from sag_core.public_data.downloading import Download
from sag_core.store.datasets import Dataset, list_datasets
from sag_core.store.handle import Workspace, checked_name, not_found
from sag_core.store.imports import ImportReport, import_bundle, list_imports, preview_import

_ZENG = "douglashiwo/AttentionAlignmentASAS/raw/cb3f59b4c0c643ff88c35e35971a3edc4581c80f"
_AERA = "lijiazheng99/aera/raw/76ca952555aaf33edc40c49725909d3c6af7f8b2"
_POULTON = "andrewPoulton/explainable-asag/raw/f973c778e2ad9f48684806934a0cb12176a6093e"
_HIGHLIGHTED_ANSWERS = 224
"""How many of SciEntsBank's 540 test answers have a file of highlights at that commit."""
_SEMEVAL = (
    "myrosia/semeval-2013-task7/raw/5157c69f914e8c581045c03e98f96398d40a91b8/semeval-3way.zip"
)
_SAF = "SebOchs/SAF/raw/09949e912d266777a752ac7d51cfcddb4b3f6978/SAF2_0.zip"


@dataclass(frozen=True)
class PublicSet:
    """A data set that `sag fetch` can download, with its credits and its reader."""

    title: str
    description: str
    licence: str
    citation: str
    digest: str
    """`content_digest` of what was published."""
    read: Callable[[Download], Bundle]

    @property
    def credit(self) -> str:
        """What its import lists in place of a file's name."""
        return f"{self.title}. {self.citation}. Licence: {self.licence}."

    def is_in(self, dataset: Dataset) -> bool:
        """Return whether it has been downloaded into the data set."""
        return any(self.credit in past.files for past in list_imports(dataset))


def content_digest(bundle: Bundle) -> str:
    """Return a SHA-256 of the answers, their scores and their split.

    The download itself is not hashed, because an archive's bytes may change while its content does
    not.
    """
    answers = (entry.record for entry in bundle.answers if entry.record.split)
    rows = sorted(json.dumps([a.text.split(), a.score, a.score2, a.split]) for a in answers)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def _asap_as_in_the_paper(download: Download) -> Bundle:
    parts = ("train", "valid", "test")
    return read_files([download(f"{_ZENG}/data/essay_whole_{part}.xlsx") for part in parts])


def _asap_corrected(download: Download) -> Bundle:
    """Return the paper's texts and split, with the scores of Kaggle's second release."""
    bundle = _asap_as_in_the_paper(download)
    second = read_files(
        download(f"{_AERA}/dataset/asap-sas-splitted/asap-{prompt}/{part}.csv")
        for prompt in range(1, 11)
        for part in ("train", "val")
    )
    scores = {entry.record.key: entry.record for entry in second.answers}
    corrected = [
        replace(entry, record=replace(entry.record, score=new.score, score2=new.score2))
        for entry in bundle.answers
        if (new := scores.get(entry.record.key))
    ]
    absent = len(bundle.answers) - len(corrected)
    note = f"{absent:,} answers that Kaggle's second release lacks are left out."
    return replace(bundle, answers=corrected, notes=[*bundle.notes, note])


def _scientsbank(download: Download) -> Bundle:
    """Return the two tables with the highlights. The whole repository is about 1 GB."""
    train, test = (download(f"{_POULTON}/data/flat_semeval5way_{p}.csv") for p in ("train", "test"))
    bundle = poulton.read(train, test)
    folder, possible = f"{_POULTON}/annotator/annotations", list(poulton.highlight_files(bundle))
    listed = download.listed_on(folder.replace("/raw/", "/tree/"), possible)
    # A mirror may lack the folder's page. Then only asking for each file finds them all.
    names = listed if len(listed) >= _HIGHLIGHTED_ANSWERS else possible
    paths = [f"{folder}/{name}" for name in names]
    if not (highlights := download.those_present(paths, "highlights")):
        raise SagError("The download lacks the highlights. Nothing was saved.")
    poulton.add_highlights(highlights, bundle)
    return bundle


def _xml_in(path: str) -> Callable[[Download], Bundle]:
    """Return a reader for the ZIP archive of SemEval-style XML files at `path`."""

    def read(download: Download) -> Bundle:
        zipped = download(path)
        with opened_archive(zipped, limits.FILE_MEGABYTES, "a ZIP archive") as archive:
            names = [n for n in archive.namelist() if n.endswith(".xml") and "/._" not in n]
            bundle = read_files([Upload(name, archive.read(name)) for name in sorted(names)])
        return replace(bundle, files=[zipped.name])

    return read


_ASAP_CREDIT = "The Hewlett Foundation (2012); split by Zeng, Li, Gašević and Chen (2022)"
_SEMEVAL_CREDIT = "Dzikovska et al. (2013), SemEval-2013 Task 7"

PUBLIC_SETS = {
    "scientsbank": PublicSet(
        "SciEntsBank",
        "5,509 short science answers to 135 questions, with one person's highlights on some.",
        "Text CC BY-SA 3.0; the highlights state none",
        f"{_SEMEVAL_CREDIT}; highlights by Poulton and Eliens (2021)",
        "0221def1ef44f8e085524c721dce245e02b0b972df24b54005350aeff4472d88",
        _scientsbank,
    ),
    "semeval-2013": PublicSet(
        "SemEval-2013",
        "16,003 answers of Beetle and SciEntsBank, with three-way labels.",
        "CC BY-SA 3.0",
        _SEMEVAL_CREDIT,
        "22584e063d6f4c50ab8cf2cbf2777eaf6a7ca5c2262ff4cda98e83f3b1f7d47a",
        _xml_in(_SEMEVAL),
    ),
    "saf": PublicSet(
        "SAF",
        "2,981 long university answers to 31 questions, with fractional scores.",
        "MIT",
        "Filighera et al. (2022), the Short Answer Feedback data set",
        "3e092ebc46ff28bdb39bcd4184c53cd20e11effc5a29a170277fb4c18560fe66",
        _xml_in(_SAF),
    ),
    "asap-sas": PublicSet(
        "ASAP-SAS",
        "17,043 answers to 10 prompts with two raters, and the corrected labels.",
        "Kaggle's competition terms",
        _ASAP_CREDIT,
        "460c8ffeacc04e77a4fa6685448210c3d9b024af2418d90e10a113b3141ccb8a",
        _asap_corrected,
    ),
    "asap-sas-paper": PublicSet(
        "ASAP-SAS, as in Zeng et al.",
        "17,207 answers with the first labels, of which prompt 3's are faulty.",
        "Kaggle's competition terms",
        _ASAP_CREDIT,
        "5b1a139b83a28a6fb80fa4da80efe472e692bbafe900eeeefd2c325d4084802b",
        _asap_as_in_the_paper,
    ),
}


def public_set(name: str) -> PublicSet:
    """Return the public data set of this name, or raise a SagError that lists them."""
    if name not in PUBLIC_SETS:
        raise not_found("public data set", name, list(PUBLIC_SETS))
    return PUBLIC_SETS[name]


def fetch(
    workspace: Workspace, name: str, into: str | None = None, progress: Progress = SILENT
) -> ImportReport:
    """Download a public set into the data set `into`, by default one of its own name.

    After an interruption, the same call downloads only what is still missing. No stored value is
    ever replaced, and a data set that has the public set already is left as it is.
    """
    if not workspace.may_download_data:
        raise SagError("A demo's visitors cannot download data sets to its server.")
    source, into = public_set(name), checked_name(into or name, "data set")
    existing = next((d for d in list_datasets(workspace) if d.name == into), None)
    if existing and source.is_in(existing):
        note = f"“{into}” holds {source.title} already, so nothing was downloaded or changed."
        return ImportReport([], [note], [], [], [], "", Bundle())
    folder = workspace.home / "downloads" / name
    with Download(read_config().fetch_from, folder, progress) as download:
        bundle = source.read(download)
        if bundle.problems:
            raise InputError(bundle.problems)
        if content_digest(bundle) != source.digest:
            raise SagError(
                f"The download is not {source.title} as it was published. Nothing was saved."
            )
        bundle = replace(bundle, files=[source.credit])
        preview = _preview_of_additions(existing, bundle) if existing else None
        return import_bundle(workspace, into, bundle, previewed=preview)


def _preview_of_additions(dataset: Dataset, bundle: Bundle) -> ImportReport:
    """Return what the bundle would add to the data set. Raises SagError if it would do more."""
    preview = preview_import(dataset.workspace, dataset.name, bundle)
    if replacing := [change for change in preview.changes if not change.startswith("Added")]:
        raise SagError(
            f"Nothing was saved, since this would replace what “{dataset.name}” holds: "
            f"{' '.join(replacing)} Download it into a data set of another name."
        )
    return preview
