"""The stages of scripts/gpu-check, as they run from its packed folder."""
