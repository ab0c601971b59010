"""From a video to tubes, one window at a time."""
