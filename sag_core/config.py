"""Settings that come from `SAG_*` environment variables."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import (
    AliasChoices,
    AnyHttpUrl,
    BaseModel,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from sag_core.common.validation import wanted_value
from sag_core.errors import SagError
from sag_core.records import Language


class Quota(BaseModel):
    """What one visitor of a demo may use. All from `job_minutes` on are for one day."""

    rows: int = 5_000
    megabytes: int = 500
    jobs: int = 4
    """Jobs that are waiting or running at once."""
    job_minutes: float = 20
    what_ifs: int = 100
    """Edited or highlighted answers that are graded on request."""
    upload_megabytes: float = 50
    llm_calls: int = 200


class TotalQuota(Quota):
    """What all of a demo's visitors may use together."""

    rows: int = 500_000
    megabytes: int = 20_000
    jobs: int = 60
    job_minutes: float = 1_200
    what_ifs: int = 5_000
    upload_megabytes: float = 1_000
    llm_calls: int = 2_000


class Config(BaseSettings):
    """The installation's settings.

    The field `keep_days` is read from `SAG_KEEP_DAYS`, and so on.
    """

    model_config = SettingsConfigDict(
        env_prefix="SAG_", env_ignore_empty=True, env_nested_delimiter="_", env_nested_max_split=1
    )

    home: Path = Field(default_factory=lambda: user_data_path("sag-lens", appauthor=False))
    mode: Literal["local", "team", "demo"] = "local"
    password: SecretStr = SecretStr("")
    database_url: SecretStr = SecretStr("")
    fetch_from: str = "https://github.com"
    cookies: bool = True
    """Whether sign-ins are kept in cookies. False for a host that does not pass cookies on."""
    examples: bool = True
    device: str = "auto"
    """Where neural models run: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
    encoder_en: str = "sentence-transformers/all-MiniLM-L6-v2"
    encoder_multilingual: str = Field(
        default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        validation_alias=AliasChoices("SAG_ENCODER_MULTILINGUAL", "SAG_ENCODER_JA"),
    )
    encoder_ensemble: str = "intfloat/e5-small-v2"
    entailment_en: str = "cross-encoder/nli-deberta-v3-xsmall"
    entailment_multilingual: str = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
    """The reference grader's entailment models. With `none`, it goes by similarity alone."""
    more_encoders: str = ""
    """Further encoders that a demo's visitors may train, with commas between."""
    llm_key: SecretStr = SecretStr("")
    llm_endpoints: str = ""
    """The LLM servers that a team, or a restored run, may use, with commas between."""
    llm_visitor_models: str = ""
    """The models on those servers that a demo's visitors may call, with commas between."""
    keep_days: float = Field(default=7, gt=0)
    quota: Quota = Quota()
    total: TotalQuota = TotalQuota()

    @field_validator("device")
    @classmethod
    def _check_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]*))?", device):
            raise ValueError(
                f"“{device}” is not a device. Use auto, cpu, cuda, cuda:N (such as cuda:1) or mps"
            )
        return device

    @property
    def allowed_encoders(self) -> list[str]:
        """The encoders that a demo's visitors may train."""
        return _listed(
            self.encoder_en, self.encoder_multilingual, self.encoder_ensemble, self.more_encoders
        )

    @property
    def allowed_endpoints(self) -> list[str]:
        """The addresses in `SAG_LLM_ENDPOINTS`, as `checked_address` writes them."""
        try:
            return [checked_address(address) for address in _listed(self.llm_endpoints)]
        except SagError as error:
            raise SagError(f"SAG_LLM_ENDPOINTS: {error}") from None

    @property
    def visitor_models(self) -> list[str]:
        """The LLMs that a demo's visitors may call."""
        return _listed(self.llm_visitor_models)

    def default_encoder(self, language: Language) -> str:
        """Return the English encoder for English, and else the multilingual one."""
        return self.encoder_en if language == "en" else self.encoder_multilingual


def _listed(*lists: str) -> list[str]:
    names = (name.strip() for listed in lists for name in listed.split(","))
    return list(dict.fromkeys(filter(None, names)))


def checked_address(address: str) -> str:
    """Return a server's URL in its usual form, with no final slash.

    Raises SagError if it is none, or may hold a secret. The error never repeats the address.
    """
    try:
        url = AnyHttpUrl(address.strip())
    except ValidationError:
        raise SagError("An endpoint is a URL such as http://localhost:11434/v1.") from None
    if url.username or url.password or url.query is not None or url.fragment is not None:
        raise SagError(
            "An endpoint is stored with its run, so it cannot have a user, a password, ? or #. "
            "Put the key in SAG_LLM_KEY."
        )
    return str(url).rstrip("/")


def read_config() -> Config:
    """Return the settings, which are parsed again whenever a `SAG_*` variable has changed."""
    return _config(
        tuple((name, os.environ[name]) for name in os.environ if name.startswith("SAG_"))
    )


@lru_cache(maxsize=1)
def _config(_variables: tuple[tuple[str, str], ...]) -> Config:
    try:
        return Config()
    except ValidationError as error:
        first = error.errors()[0]
        variable = "_".join(["SAG", *map(str, first["loc"])]).upper()
        reason = str(first.get("ctx", {}).get("error") or f"it must be {wanted_value(first)}")
        raise SagError(f"{variable}: {reason}.") from error


def limit_thread_spinning() -> None:
    """Keep torch's waiting threads from using CPU time. Call it before torch is imported.

    They otherwise spin while they wait for each other, which halves the speed of training as soon
    as a page is being served too.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
