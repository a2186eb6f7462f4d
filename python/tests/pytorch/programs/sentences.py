import torch
from report import report
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
vectors = model.encode(["A cat sleeps.", "The kitten is having a nap.", "Shares fell on Monday."])
report([torch.from_numpy(vectors), model.similarity(vectors, vectors)])
