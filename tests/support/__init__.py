"""What several folders of tests share: pictures, files, strategies and assertions."""
