"""Settings that come from `SAG_*` environment variables."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from sag_core.errors import SagError
from sag_core.records import Language


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SAG_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("sag-lens", appauthor=False))
    mode: Literal["local", "team"] = "local"
    password: SecretStr = SecretStr("")
    examples: bool = True
    encoder_en: str = "sentence-transformers/all-MiniLM-L6-v2"
    encoder_ja: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

    def default_encoder(self, language: Language) -> str:
        return self.encoder_ja if language == "ja" else self.encoder_en


def read_config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        first = error.errors()[0]
        raise SagError(f"SAG_{str(first['loc'][0]).upper()}: {first['msg']}.") from error


def share_cores() -> None:
    """Call before torch is imported. Its threads otherwise spin while they wait for each other,
    which halves the speed of training as soon as a page is being served too."""
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
