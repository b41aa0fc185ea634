package executor_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"evenkeel/executor"
	"evenkeel/model"
	"evenkeel/model/units"
)

// TestScenarios runs the stories in testdata. A plain line does something, "@ TIME" lets passes run until then,
// and "? QUESTION = ANSWER" states what must be true. With "~" in place of "=", the answer need only contain the text.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			text := must(os.ReadFile(file))
			s := &story{world: newWorld(t, 0)}
			for i, line := range strings.Split(string(text), "\n") {
				if question, asks := strings.CutPrefix(line, "? "); asks {
					at := strings.IndexAny(question, "=~")
					got, want := s.answer(strings.Fields(question[:at])), strings.TrimSpace(question[at+1:])
					if got != want && (question[at] == '=' || !strings.Contains(got, want)) {
						t.Fatalf("%s:%d: %s\ngot: %s", file, i+1, line, got)
					}
				} else if line != "" && line[0] != '#' {
					s.do(strings.Fields(line))
				}
			}
		})
	}
}

type story struct {
	*world
	refusal error
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func brokerID(text string) model.BrokerID { return model.BrokerID(must(strconv.Atoi(text))) }

func brokerIDs(text string) (list ids) {
	for id := range strings.SplitSeq(text, ",") {
		list = append(list, brokerID(id))
	}
	return list
}

func keyOf(text string) model.PartitionKey {
	topic, id, _ := strings.Cut(text, "/")
	return model.PartitionKey{Topic: topic, Partition: int32(must(strconv.Atoi(id)))}
}

var settingNames = map[string]model.SettingName{
	"send": model.SendRate, "receive": model.ReceiveRate, "disk": model.DiskRate, "cordon": model.CordonedDirs,
	"senders": model.Senders, "receivers": model.Receivers,
}

func settingOf(owner, name string) model.Setting {
	if id, err := strconv.Atoi(owner); err == nil {
		return model.Setting{Name: settingNames[name], Broker: model.BrokerID(id)}
	}
	return model.Setting{Name: settingNames[name], Topic: owner}
}

func (s *story) do(words []string) {
	option := func(name, otherwise string) string {
		for _, word := range words {
			if value, ok := strings.CutPrefix(word, name+"="); ok {
				return value
			}
		}
		return otherwise
	}
	bytes := func(name string) float64 { return must(units.ParseBytes(option(name, "0"))) }
	broker := func() *model.Broker { return s.broker(brokerID(words[1])) }
	log := func() *partition { return s.partition(keyOf(words[1])) }
	switch words[0] {
	case "@":
		for until := s.start.Add(must(time.ParseDuration(words[1]))); s.now.Before(until); {
			s.pass(nil)
		}

	case "brokers":
		for _, id := range brokerIDs(words[1]) {
			s.addBroker(id, must(strconv.Atoi(option("dirs", "1"))), bytes("disk"))
			s.broker(id).Capacity.BytesOutPerSec = bytes("link")
		}
		s.waitsForStayers, s.cordons = option("kafka", "") == "3.9", option("kafka", "") != "3.9"
	case "partition":
		for i := range int32(must(strconv.Atoi(option("count", "1")))) {
			p := partition{PartitionKey: keyOf(words[1]), topicID: option("id", "first"), size: bytes("size"), traffic: bytes("in")}
			p.minISR, p.tiered = must(strconv.Atoi(option("min-isr", "1"))), slices.Contains(words, "tiered")
			p.Partition += i
			s.create(p, brokerIDs(words[2]))
		}
	case "delete":
		s.deleteTopic(words[1])
	case "set":
		s.set(settingOf(words[1], words[2]), strings.Join(words[3:], ""))
	case "set-for-all":
		s.shared = map[model.SettingName]string{settingNames[words[1]]: words[2]}
	case "wipe-lists":
		s.wipeLists()
	case "by-hand":
		s.reassignByHand(log(), brokerIDs(words[2]))
	case "cancel-by-hand":
		log().drop(log().adding)
	case "stop":
		s.stop(broker().ID)
	case "dead":
		broker().Dead = true
	case "revive":
		broker().Down, broker().Dead = false, false
	case "remove", "restore":
		broker().Removing = words[0] == "remove"
	case "demote":
		broker().Demoted = true
	case "mute":
		s.muted = brokerIDs(words[1])
	case "unmute":
		s.muted = nil
	case "fail-disk":
		broker().Dir(words[2]).Failed = true
	case "fill":
		broker().OtherDiskBytes, broker().Dirs[0].OtherBytes = bytes("other"), bytes("other")
	case "handlers":
		broker().Capacity.CPU, broker().Vitals.CPU = 1, must(units.ParseShare(words[2]))
	case "stuck":
		log().stuck = brokerIDs(words[2])
	case "unstuck":
		log().stuck = nil
	case "unelectable":
		log().unelectable = true
	case "leader":
		log().leader = brokerID(words[2])
	case "traffic":
		log().traffic = bytes("in")
	case "remote-store":
		s.remoteBroken = words[1] == "broken"

	case "move":
		c := s.view()
		for i := range int32(must(strconv.Atoi(option("count", "1")))) {
			key := keyOf(words[1])
			key.Partition += i
			var dirs []model.DirChoice
			if id, dir, ok := strings.Cut(option("dir", ""), ":"); ok {
				dirs = append(dirs, model.DirChoice{Broker: brokerID(id), Dir: dir})
			}
			t, p := c.Partition(key)
			s.moves = append(s.moves, c.NewMove(t, p, brokerIDs(words[2]), dirs, model.Goal(option("for", "disk"))))
		}
	case "start":
		s.refusal, s.moves = s.exec.Start(s.now, s.view(), 1, s.moves), nil
	case "rate":
		s.refusal = s.exec.SetRate(must(units.ParseRate(strings.Replace(words[1], "auto", "0", 1))))
	case "cancel":
		s.refusal = s.exec.Cancel("the operator cancelled it")
	case "wind-down":
		s.refusal = s.exec.Stop("the window closed")
	case "gate":
		s.gate = executor.Gate{Hold: slices.Contains(words, "hold"), Window: must(time.ParseDuration(option("window", "0")))}
		if deadline := option("deadline", ""); deadline != "" {
			s.gate.Deadline = s.start.Add(must(time.ParseDuration(deadline)))
		}
	case "journal":
		s.journalFull = words[1] == "full"
	case "freeze": // time passes for neither the cluster nor the executor
		s.now = s.now.Add(must(time.ParseDuration(words[1])))
	case "restart":
		s.restart()
	case "lose-journal":
		s.head, s.stored, s.operator = executor.Head{}, nil, maps.Clone(s.settings)
		s.restart()
	default:
		s.fatalf("unknown command %q", words)
	}
	s.settle()
}

func (s *story) answer(words []string) string {
	c := s.view()
	progress := s.exec.Progress(c)
	log := func() *partition { return s.partition(keyOf(words[1])) }
	var answers []string
	say := func(format string, args ...any) { answers = append(answers, fmt.Sprintf(format, args...)) }
	switch words[0] {
	case "replicas":
		say("%s", strings.ReplaceAll(strings.Trim(fmt.Sprint(log().replicas), "[]"), " ", ","))
	case "leader":
		say("%d", log().leader)
	case "in-sync":
		say("%v", slices.Contains(log().isr, brokerID(words[2])))
	case "dir":
		say("%s", log().copies[brokerID(words[2])].Dir)
	case "moving":
		for _, p := range s.logs {
			if p.moving() || len(p.futures) > 0 {
				say("%s", p.PartitionKey)
			}
		}
	case "move":
		for task := range s.exec.Tasks {
			if task.Move.PartitionKey == keyOf(words[1]) {
				say("%s", strings.TrimSuffix(fmt.Sprintf("%s: %s", task.Phase, task.Reason), ": "))
			}
		}
	case "setting":
		if value, set := s.settings[settingOf(words[1], words[2])]; set {
			say("%s", cmp.Or(value, "empty"))
		}
	case "rate":
		say("%s", units.Rate(must(strconv.ParseFloat(s.settings[settingOf(words[1], words[2])], 64))))
	case "borrowed":
		for _, setting := range slices.SortedFunc(maps.Keys(s.settings), model.Setting.Compare) {
			if value, set := s.operator[setting]; !set || value != s.settings[setting] {
				say("%s", setting)
			}
		}
		for setting := range s.operator {
			if _, set := s.settings[setting]; !set {
				say("%s", setting)
			}
		}
	case "running":
		say("%v", s.exec.Running())
	case "counts":
		say("%d waiting, %d in flight, %d done, %d skipped, %d cancelled", progress.Waiting, progress.InFlight, progress.Done, progress.Skipped, progress.Cancelled)
	case "progress":
		say("%s of %s, %s left", units.Bytes(progress.CopiedBytes), units.Bytes(progress.Bytes), units.Duration(progress.TimeLeft))
	case "estimate":
		say("%s", units.Duration(executor.Duration(c, s.moves, executor.Options{Rate: progress.Pinned})))
	case "wait":
		say("%s", progress.Wait)
	case "alerts":
		answers = progress.Alerts
	case "refusal":
		if s.refusal != nil {
			say("%v", s.refusal)
		}
	case "elections":
		say("%d", s.elections)
	case "foreign":
		for _, f := range s.exec.Watch(s.now, c).Foreign {
			say("%s for %s", f.PartitionKey, units.Duration(s.now.Sub(f.Since)))
		}
	case "strays":
		for _, stray := range must(s.exec.Strays(context.Background(), c)) {
			say("%s", strings.TrimPrefix(stray.Clear, "kafka-configs.sh --bootstrap-server HOSTS --alter "))
		}
	default:
		s.fatalf("unknown question %q", words)
	}
	return cmp.Or(strings.Join(answers, " "), "none")
}
