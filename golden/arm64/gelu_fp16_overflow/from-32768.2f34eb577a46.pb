
ByJâxâxâxâxâxâxâxâx