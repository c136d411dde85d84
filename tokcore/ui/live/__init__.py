"""What the two pages that update as you type, Tokenize and Compare, share."""
