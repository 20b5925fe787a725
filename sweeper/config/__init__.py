"""The operator's config file."""

from sweeper.config.load import default_config_path, load_config
from sweeper.config.recovery import RecoveryConfig
from sweeper.config.schema import Config, SourceConfig, default_state_path

__all__ = ["Config", "RecoveryConfig", "SourceConfig", "default_config_path", "default_state_path", "load_config"]
