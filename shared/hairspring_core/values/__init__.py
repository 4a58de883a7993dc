"""The small vocabulary that everything else is written in: JSON data, times, topics and limits."""
