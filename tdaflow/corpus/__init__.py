"""From users' files to documents, sentences and labels."""
