"""Does combining omics blocks predict better than the best single block, when, and why?"""
