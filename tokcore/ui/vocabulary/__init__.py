"""The Vocabulary page's tabs, one file each."""
