"""The playback bar and the status bar."""
