package broker

func olderCalls() map[uint32]call { return nil }
