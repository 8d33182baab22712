"""What a field model is shown of an extract. All that is computed here is part of the format of stored models."""
