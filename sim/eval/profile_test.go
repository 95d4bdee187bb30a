package eval

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestProfileByHand(t *testing.T) {
	r := evaluate(t, Profile(0.9), "art2a", "1,0,a\n5,0,a\n0,2,b\n0,3,b\n0,7,a\n")
	wantValues(t, r.Overall[0], 80, 2, 0, 1, 5)
	wantRows(t, r, "actual,class\n1,1\n1,1\n2,2\n2,2\n1,2\n")
	if baseline := r.Overall[2].Values; baseline[agreementPercent] != 60 || baseline[classCount] != 1 {
		t.Errorf("one class got %v", baseline)
	}
}

func TestProfileWithoutClassesOrDirections(t *testing.T) {
	r := evaluate(t, Profile(0.9), "art2a", "0,0\n3,4\n")
	wantRows(t, r, "actual,class\n,\n,1\n")
	if text, err := json.Marshal(r); err != nil || !strings.Contains(string(text), `"agreement_percent":null,"classes":1,`) {
		t.Errorf("got %s, %v", text, err)
	}
}
