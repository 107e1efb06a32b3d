import { useState } from "react";
import { createRoot } from "react-dom/client";
import * as Mui from "@mui/material";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import { DatePicker } from "@mui/x-date-pickers/DatePicker";
import { LocalizationProvider } from "@mui/x-date-pickers/LocalizationProvider";
import dayjs from "dayjs";

const CITIES = ["Bergen", "Berlin", "Bern", "Lisbon", "Oslo", "Zürich"];
const save = (value) => fetch("/saved", { method: "POST", body: JSON.stringify(value) });

function Booking({ open, close, booked }) {
  const [city, setCity] = useState(null);
  const [day, setDay] = useState(null);
  const [seat, setSeat] = useState("Aisle");
  const [bags, setBags] = useState(0);
  const [insured, setInsured] = useState(false);
  const book = () => save({ city, day: day?.format("YYYY-MM-DD"), seat, bags, insured }).then(booked);
  return (
    <Mui.Dialog open={open} onClose={close} fullWidth>
      <Mui.DialogTitle>Book a trip</Mui.DialogTitle>
      <Mui.DialogContent>
        <Mui.Stack spacing={2} paddingTop={1}>
          <Mui.Autocomplete
            options={CITIES}
            value={city}
            onChange={(_, chosen) => setCity(chosen)}
            renderInput={(field) => <Mui.TextField {...field} label="City" />}
          />
          <DatePicker label="Departure" value={day} onChange={setDay} referenceDate={dayjs("2030-05-01")} />
          <Mui.TextField select label="Seat" value={seat} onChange={(event) => setSeat(event.target.value)}>
            <Mui.MenuItem value="Aisle">Aisle</Mui.MenuItem>
            <Mui.MenuItem value="Window">Window</Mui.MenuItem>
          </Mui.TextField>
          <Mui.Slider aria-label="Bags" max={5} value={bags} onChange={(_, count) => setBags(count)} />
          <Mui.FormControlLabel label="Insurance" control={<Mui.Switch onChange={(_, on) => setInsured(on)} />} />
        </Mui.Stack>
      </Mui.DialogContent>
      <Mui.DialogActions>
        <Mui.Button onClick={close}>Cancel</Mui.Button>
        <Mui.Button onClick={book}>Book</Mui.Button>
      </Mui.DialogActions>
    </Mui.Dialog>
  );
}

function Trips() {
  const [shown, setShown] = useState("list");
  const [anchor, setAnchor] = useState(null);
  return (
    <LocalizationProvider dateAdapter={AdapterDayjs}>
      <Mui.Typography variant="h1">Trips</Mui.Typography>
      <Mui.Button onClick={() => setShown("form")}>New trip</Mui.Button>
      <Mui.Button aria-haspopup="menu" onClick={(event) => setAnchor(event.currentTarget)}>
        Actions
      </Mui.Button>
      <Mui.Menu anchorEl={anchor} open={!!anchor} onClose={() => setAnchor(null)}>
        {["Rename", "Archive", "Delete"].map((action) => (
          <Mui.MenuItem key={action} disabled={action === "Delete"} onClick={() => save({ action }).then(() => setAnchor(null))}>
            {action}
          </Mui.MenuItem>
        ))}
      </Mui.Menu>
      <Booking open={shown === "form"} close={() => setShown("list")} booked={() => setShown("thanks")} />
      <Mui.Snackbar open={shown === "thanks"} message="Trip booked" />
    </LocalizationProvider>
  );
}

createRoot(document.getElementById("root")).render(<Trips />);
