package check

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Seconds  string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string       `xml:"classname,attr"`
	Name    string       `xml:"name,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Failure *junitRemark `xml:"failure"`
	Error   *junitRemark `xml:"error"`
	Skipped *junitRemark `xml:"skipped"`
}

type junitRemark struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns a test case for the command, for each finding, and for each thing that was not judged.
// Only the command's can pass. Names have no line numbers, as viewers follow a case by its name.
func (r *Result) JUnit() []byte {
	suite := junitSuite{Name: "gpu-reduce check", Seconds: fmt.Sprintf("%.3f", r.Seconds)}
	suite.add(r.commandCase())
	for _, f := range r.Findings {
		c := junitCase{Class: "gpu-reduce." + f.Kind, Name: fmt.Sprintf("%s in %s (%s)", f.Kind, cmp.Or(f.Function, f.portableFile()), f.Fingerprint), File: f.File, Line: f.Line}
		remark := &junitRemark{f.Title, look.Plain(f.text())}
		switch {
		case f.Known:
			remark.Message, c.Skipped = "known to the baseline: "+f.Title, remark
		case f.Suspect:
			remark.Message, c.Skipped = "only a suspect: "+f.Title, remark
		default:
			c.Failure = remark
		}
		suite.add(c)
	}
	for _, u := range r.Unjudged {
		c := junitCase{Class: "gpu-reduce.not-judged", Name: cmp.Or(u.Kernel, u.Call)}
		remark := &junitRemark{Message: "not judged: " + look.Plain(u.sentence())}
		if u.Known {
			c.Skipped = remark
		} else {
			c.Error = remark
		}
		suite.add(c)
	}
	text, _ := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ") // no field can fail to encode
	return []byte(xml.Header + string(text) + "\n")
}

func (r *Result) commandCase() junitCase {
	c := junitCase{Class: "gpu-reduce.command", Name: strings.Join(r.Command, " ")}
	remark := &junitRemark{r.Headline(), look.Plain(strings.Join(r.Notes, "\n"))}
	switch {
	case r.CommandFailed(), r.Capped:
		c.Failure = remark
	case r.ExitStatus != 0, r.Interrupted, r.judged() == 0:
		c.Error = remark
	}
	return c
}

func (s *junitSuite) add(c junitCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}
