"""A hook for hatchling, since pyproject.toml cannot name the package's version in a requirement."""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class AppExtra(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["optional-dependencies"] = {"app": [f"layerscope-app=={metadata['version']}"]}
