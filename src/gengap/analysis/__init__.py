"""One file for each question that gengap answers, and the steps that they share."""
