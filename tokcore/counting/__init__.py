"""From documents to counts: cuts, engines, workers and tallies."""
