Routes=dict
def guide(*a,**k): return {},{}
