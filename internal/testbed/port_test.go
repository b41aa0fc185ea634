package testbed

import (
	"testing"
	"time"
)

func TestListenOutwaitsALingeringListener(t *testing.T) {
	port, err := ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	defer port.Release()
	for range 2 {
		listener, err := port.Listen()
		if err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(50*time.Millisecond, func() { listener.Close() })
	}
}
