package controlkey

import "testing"

func TestPassphraseStrengthIgnoresRepeatedText(t *testing.T) {
	for passphrase, isStrong := range map[string]bool{
		"password12password12":             false,
		"Summer2027!Summer2027!":           false,
		"creatura-1 creatura-2 creatura-3": false,
		"пароль1234пароль1234":             false,
		"velvet-orbit-9-quartz-maple-drum": true,
		"station nation maple drum quartz": true,
		"k3vq-7xwm-h2ce-d5pz":              true,
		GeneratePassphrase():               true,
	} {
		if err := checkStrength(passphrase); (err == nil) != isStrong {
			t.Errorf("%q: the error is %v, expected isStrong=%v", passphrase, err, isStrong)
		}
	}
}
