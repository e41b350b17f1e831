package pii

import (
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
)

func TestAnIPv6AddressIsTakenAsItIsOnlyInItsUsualSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	groups := []string{"", "0", "00a", "1", "db8", "ffff", "FFFF", "2001", "1.2.3.4"}
	taken := 0
	for range 200_000 {
		parts := make([]string, 3+random.IntN(7))
		for i := range parts {
			parts[i] = groups[random.IntN(len(groups))]
		}
		text := strings.Join(parts, ":")
		address, err := netip.ParseAddr(text)
		if err != nil || !needsNoParsing([]byte(text)) {
			continue
		}
		taken++
		if usual := address.Unmap().String(); usual != text {
			t.Fatalf("%s is taken as it is, and its usual spelling is %s", text, usual)
		}
	}
	if taken < 100 {
		t.Errorf("only %d addresses were taken as they are", taken)
	}
}

func TestWhatIsSpeltAsOneIPAddress(t *testing.T) {
	for text, want := range map[string]bool{
		"192.0.2.1": true, "2001:DB8::8d6a": true, "::": true,
		"": false, "192.0.2": false, "1.2.3.4.5": false, "06.12.34.56": false, "1.202.555.0147": false,
		"a.0.2.1": false, "192.0.2.1:80": false, "12:30": false, "12345::1": false, "192.0.2.1x": false, "::g": false,
	} {
		if got := IsBareIP([]byte(text)); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
