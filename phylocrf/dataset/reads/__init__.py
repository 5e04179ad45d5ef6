"""What reads need beyond other evidence: aligning them, their strandedness, and their chains of introns."""
