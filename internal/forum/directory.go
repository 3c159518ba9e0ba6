package forum

import (
	"maps"
	"slices"
)

// Member is a name that somebody has joined under. It proves no identity.
type Member struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

// Room is a group of threads.
type Room struct {
	Name      string `json:"name"`
	CreatedBy string `json:"created_by"`
}

// Members lists the members by name, each with its latest role.
func (f *Forum) Members() ([]Member, error) {
	entries, err := f.entries(peopleAndRooms)
	members := map[string]Member{}
	for _, e := range entries {
		if e.Kind == kindMember {
			members[e.Author] = Member{e.Author, e.Role}
		}
	}
	return byName(members), err
}

// Rooms lists the rooms by name.
func (f *Forum) Rooms() ([]Room, error) {
	entries, err := f.entries(peopleAndRooms)
	rooms := map[string]Room{}
	for _, e := range slices.Backward(entries) {
		if e.Kind == kindRoom {
			rooms[e.Room] = Room{e.Room, e.Author}
		}
	}
	return byName(rooms), err
}

func byName[Item any](items map[string]Item) []Item {
	sorted := make([]Item, 0, len(items))
	for _, name := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, items[name])
	}
	return sorted
}
