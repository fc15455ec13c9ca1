package store

import "time"

// SetLeaseDuration shortens the leases that a store takes, so that tests need not wait for one to end.
func (s *Store) SetLeaseDuration(d time.Duration) { s.leaseDuration = d }

// Sorts lists the orders, the default first.
func Sorts() []Sort {
	return []Sort{Worst, Newest, Oldest, SortAge, SortObject, SortRule, SortPolicy, SortNamespace, SortTeam}
}
