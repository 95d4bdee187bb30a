package config

import (
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func mustHours(t *testing.T, text string) Hours {
	t.Helper()
	h, err := ParseHours(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return h
}

// open counts the minutes within h.
func open(h Hours, from time.Time, span time.Duration) (total time.Duration) {
	for d := time.Duration(0); d < span; d += time.Minute {
		if h.Include(from.Add(d)) {
			total += time.Minute
		}
	}
	return total
}

func TestARangeBelongsToTheDayOnWhichItStarts(t *testing.T) {
	for _, text := range []string{"Mon-Fri 19:00-07:00, Sat, Sun", " monday – FRIDAY\t19:00 - 7:00;; sat sun, "} {
		h := mustHours(t, text)
		for when, want := range map[string]bool{ // the 4th is a Monday
			"04 00:00": false, "04 18:59": false, "04 19:00": true, "05 06:59": true, "05 07:00": false,
			"08 23:59": true, "09 12:00": true, "10 23:59": true,
		} {
			if at, err := time.Parse("2006-01-02 15:04", "2027-01-"+when); err != nil || h.Include(at) != want {
				t.Errorf("%q at %s: want %v (%v)", text, when, want, err)
			}
		}
	}
}

func TestHoursInAWeek(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"always": 168, "00:00-24:00": 168, "22:00-06:00": 56, "Fri-Mon": 96, "Sat 23:00-02:00": 3,
		"Tues Thurs 18:00-00:00": 12, "01:00-02:00, 03:00-04:00, Sun": 36,
	} {
		if got := open(mustHours(t, text), time.Unix(0, 0).UTC(), 168*time.Hour); got != want*time.Hour {
			t.Errorf("%q: got %v, want %d hours", text, got, want)
		}
	}
}

func TestHoursFollowTheClockWhenItChanges(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	spring, autumn := time.Date(2027, 3, 27, 12, 0, 0, 0, berlin), time.Date(2027, 10, 30, 12, 0, 0, 0, berlin)
	for _, c := range []struct {
		text string
		noon time.Time
		want time.Duration
	}{{"22:00-06:00", spring, 7 * time.Hour}, {"22:00-06:00", autumn, 9 * time.Hour}, {"02:30-04:00", spring, time.Hour}} {
		if got := open(mustHours(t, c.text), c.noon, 24*time.Hour); got != c.want {
			t.Errorf("%s after %v: got %v, want %v", c.text, c.noon, got, c.want)
		}
	}
}

func TestBadOrAmbiguousHoursAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		" , ":                          "no hours",
		"9-17":                         "24-hour clock",
		"7:00pm-7:00am":                "24-hour clock",
		"24:00-06:00":                  "24-hour clock",
		"08:00-08:00":                  "ends when it starts",
		"Mo-Fr":                        "neither a day",
		"19:00-07:00 Sat":              "without a comma",
		"Sat, Sun 10:00-12:00":         "may be whole days",
		"Mon 00:00-07:00, 19:00-24:00": "may be for every day",
		strings.Repeat("Sat,", 300):    "the limit is",
	} {
		if _, err := ParseHours(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseHours(f *testing.F) {
	for _, seed := range []string{"Mon-Fri 19:00-07:00, Sat, Sun", "always", "0:00–24:00;", "sun-sat-", "- -"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := ParseHours(text)
		if err != nil {
			return
		}
		if again := mustHours(t, h.String()); !reflect.DeepEqual(again, h) {
			t.Errorf("%+v came back as %+v", h, again)
		}
		for _, s := range h.spans {
			if s.start < 0 || s.start >= minutesInWeek || s.length <= 0 || s.length > minutesInDay {
				t.Errorf("accepted %+v", s)
			}
		}
	})
}
